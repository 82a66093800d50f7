"""Tells the person: from what agents and watches do, through the rules, to the channels."""
