"""The commands. Each verb is a module, imported only when it is used."""
