"""The subcommands, one module each, registered in `cli.group.COMMAND_NAMES`."""
