"""The process that runs lanes: an asyncio shell around the protocol."""
