"""SMAC teaming (STUN, section 4.2 and appendix C.4). The public module is `smac_v0`."""
