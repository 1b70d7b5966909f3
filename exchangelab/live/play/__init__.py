"""The rules of a running session, as plain code: no oTree, socket, database or clock."""
