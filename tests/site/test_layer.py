import asyncio

from chatapp.site.layer import EmbeddedLayer


async def test_a_message_from_another_threads_loop_wakes_an_idle_listener():
    asyncio.get_running_loop().set_debug(True)  # Makes a call that is not thread-safe an error.
    layer = EmbeddedLayer()
    channel = await layer.new_channel()
    await layer.group_add("chat", channel)
    listening = asyncio.create_task(layer.receive(channel))
    await asyncio.sleep(0)

    await asyncio.to_thread(asyncio.run, layer.group_send("chat", {"type": "chat.changed"}))

    assert await listening == {"type": "chat.changed"}
