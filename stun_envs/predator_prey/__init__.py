"""Predator-prey (STUN, section 4.1 and appendix C.1). The public module is `predator_prey_v0`."""
