"""All that is special about a kind, in one record, with one file for each family of kinds.

Other code asks `catalog.rules_for(kind)`, and never tests a kind's name. `make lint` holds it to that.
"""
