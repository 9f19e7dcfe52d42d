from providers.builtin import servers


async def shutdown() -> None:
    servers.stop_idle()
