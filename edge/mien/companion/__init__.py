"""The companion: conversation, people, taste and games."""
