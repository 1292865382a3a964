"""Every feature through every interface that users call, each at several sizes."""
