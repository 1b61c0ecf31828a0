"""Usage: stack_listener.py PID

Asks the helper for a process's misses with stacks, as any program could. It prints their causes, and the
threads whose stacks crossed the bus."""

import json
import sys

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_call, new_method_return
from jeepney.io.blocking import open_dbus_connection

HELPER = DBusAddress("/org/coreshield/Helper1", "org.coreshield.Helper1", "org.coreshield.Helper1")


def main():
    bus = open_dbus_connection("SYSTEM")
    bus.send(new_method_call(HELPER, "TraceCycles", "auutastsaub",
                             ([3], int(sys.argv[1]), 10_000, ["stacks"], 50_000_000, "", [], False)))
    misses = []
    while len(misses) < 5:
        message = bus.receive(timeout=60)
        assert message.header.message_type != MessageType.error, message.body
        member = message.header.fields.get(HeaderFields.member)
        if member == "Ping":
            bus.send(new_method_return(message))
        elif member == "Sample":
            misses += message.body[0]["deadlines"][1]["misses"][1]
    print(json.dumps({"causes": sorted({miss["cause"][1] for miss in misses}),
                      "copies": sorted({stack["thread"][1]["name"][1] for miss in misses
                                        for stack in miss["stacks"][1]})}))


main()
