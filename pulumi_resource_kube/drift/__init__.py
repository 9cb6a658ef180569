"""What has been done to an object behind the program's back, told from its field managers. Pure."""
