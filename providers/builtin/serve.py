"""The child process that runs llama.cpp's server."""

import os
import threading

import xllamacpp

from providers.builtin.children import Parent

LONGEST_REPLY = 2048  # A small model can repeat itself until the context is full.
PARKED_CHATS_MIB = 2048


def main() -> None:
    parent = Parent()
    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx, params.n_parallel = parent.orders["file"], parent.orders["context"], 1
    params.hostnames, params.api_keys = ["127.0.0.1"], [parent.orders["key"]]
    params.ui = params.endpoint_slots = False
    params.n_predict, params.cache_ram_mib = LONGEST_REPLY, PARKED_CHATS_MIB
    # Its threads spin while they wait for each other, so taking every core would slow both it and the site.
    threads = max(1, min((os.cpu_count() or 2) // 2, 16))
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(params)
    parent.tell(address=server.listening_address)
    threading.Event().wait()


if __name__ == "__main__":
    main()
