"""Usage: callers.py ROLE [NUMBER]. Clients of the helper, good and bad, that speak D-Bus themselves.

Each says "ready", and then prints a line of JSON for each line that it is sent.
"""

import itertools
import json
import os
import random
import select
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_call, new_method_return
from jeepney.io.blocking import open_dbus_connection

HELPER = DBusAddress("/org/coreshield/Helper1", "org.coreshield.Helper1", "org.coreshield.Helper1")
BUS = DBusAddress("/org/freedesktop/DBus", "org.freedesktop.DBus", "org.freedesktop.DBus")
POLKIT = DBusAddress("/org/freedesktop/PolicyKit1/Authority", "org.freedesktop.PolicyKit1",
                     "org.freedesktop.PolicyKit1.Authority")
# The methods that change something, with arguments that would.
CHANGES = [("Protect", "aubb", ([2], False)), ("ProtectWith", "aubasb", ([2], False, ["pinned"])),
           ("Admit", "auub", ([3], os.getpid())), ("AdmitThread", "auub", ([3], os.getpid())),
           ("Release", "aub", ([3],)), ("AddProtectRule", "auasb", ([2], [])),
           ("AddAdmitRule", "ausssb", ([3], "bob", "/usr/bin/sleep", ""))]
VIEWS = [("Subscribe", "auub", ([3], 0)), ("Trace", "auutbb", ([3], 0, 10000, True)),
         ("TraceWith", "auutasb", ([3], 0, 10000, ["starts"])), ("Intruders", "b", ()), ("Status", "b", ()),
         ("TraceCycles", "auutastsaub", ([3], 0, 10000, ["stacks"], 1000000, "", []))]


class Connection:
    def __init__(self):
        self.bus = open_dbus_connection("SYSTEM", enable_fds=True, auth_timeout=90)
        self.signals = Counter()
        self.answers = {}
        self.prompts = []

    def send(self, method, signature=None, body=(), to=HELPER):
        serial = next(self.bus.outgoing_serial)
        self.bus.send(new_method_call(to, method, signature, body), serial)
        return serial

    def read(self, timeout=100):
        message = self.bus.receive(timeout=timeout)
        fields = message.header.fields
        if message.header.message_type == MessageType.signal:
            if fields[HeaderFields.interface] == HELPER.interface:
                self.signals[fields[HeaderFields.member]] += 1
        elif message.header.message_type != MessageType.method_call:
            error = fields.get(HeaderFields.error_name, "done")
            self.answers[fields[HeaderFields.reply_serial]] = error.rpartition(".")[2]
        elif fields[HeaderFields.member] == "BeginAuthentication":
            self.prompts.append(message)
        else:
            self.bus.send(new_method_return(message))

    def answer(self, serial):
        """"done", or the name of the error."""
        while serial not in self.answers:
            self.read()
        return self.answers.pop(serial)

    def call(self, *arguments, **options):
        return self.answer(self.send(*arguments, **options))


def turns():
    print("ready", flush=True)
    return sys.stdin


def tell(**report):
    print(json.dumps(report), flush=True)


def is_asked(patience):
    return bool(select.select([sys.stdin], [], [], patience)[0])


def honest():
    """Asks for the status once a second."""
    client = Connection()
    lines = turns()
    while True:
        answers, longest = Counter(), 0
        while not answers or not is_asked(1):
            began = time.monotonic()
            answers[client.call("Status", "b", (False,))] += 1
            longest = max(longest, time.monotonic() - began)
        lines.readline()
        tell(answers=answers, longest=longest)


def subscriber():
    """Tells how many samples have come since it was last asked, and the longest pause between two."""
    client = Connection()
    assert client.call("Subscribe", "auub", ([2], 0, False)) == "done"
    lines = turns()
    while True:
        client.signals.clear()
        times = [time.monotonic()]
        while not is_asked(0):
            client.read()
            if client.signals["Sample"] == len(times):
                times.append(time.monotonic())
        lines.readline()
        tell(samples=len(times) - 1,
             longest=max(b - a for a, b in itertools.pairwise([*times, time.monotonic()])))


def outsider():
    """Listens for every signal, and asks for all that there is to see."""
    client = Connection()
    for rule in ("type='signal'", "type='signal',eavesdrop='true'"):
        client.call("AddMatch", "s", (rule,), to=BUS)
    lines = turns()
    answers = Counter()
    for method, signature, body in itertools.cycle(VIEWS):
        answers[client.call(method, signature, (*body, False))] += 1
        if is_asked(4):
            lines.readline()
            tell(answers=answers, signals=client.signals)


def crowd(count):
    """That many connections, which all ask at once, ask again if there is no room, and never read on."""
    clients = [Connection() for _ in range(count)]
    for _ in turns():
        answers, waiting = Counter(), clients
        while waiting:
            asked = [(client, client.send("Status", "b", (False,))) for client in waiting]
            heard = [(client, client.answer(serial)) for client, serial in asked]
            answers.update(answer for _, answer in heard)
            waiting = [client for client, answer in heard if answer == "LimitExceeded"]
        tell(answers=answers,
             subscribed=Counter(client.call("Subscribe", "auub", ([3], 0, False)) for client in clients))


def prompted(count):
    """Is its own polkit agent. It first lets its prompts hang, and then closes them with no password."""
    client = Connection()
    started = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    subject = ("unix-process", {"pid": ("u", os.getpid()), "start-time": ("t", started)})
    assert client.call("RegisterAuthenticationAgent", "(sa{sv})ss", (subject, "C", "/agent"),
                       to=POLKIT) == "done"
    lines = turns()
    lines.readline()
    serials = [client.send("Protect", "aubb", ([2], False, True)) for _ in range(count)]
    while len(client.prompts) + len(client.answers) < count:
        client.read()
    tell(prompts=len(client.prompts), answers=Counter(client.answers.values()))
    lines.readline()
    for prompt in client.prompts:
        client.bus.send(new_method_return(prompt))
    tell(answers=Counter(client.answer(serial) for serial in serials))


def wrong_call(dice):
    """One that no caller may make, or that only an administrator may."""
    method, signature, body = dice.choice(CHANGES)
    cpus = dice.choice([[4], [8191], [8192], [2**32 - 1], [0, 1, 2, 3], [2] * 300 + [99999]])
    text = dice.choice(["", "\n[[protect]]", "%s%n{}", "../rules.toml", "\u202e\x1b[2J"])
    # These get as far as polkit, which is slow under emulation.
    well_formed = [
        (method, signature, (*body, False)),
        ("Protect", "aubb", (cpus, False, False)),
        ("Admit", "auub", (cpus, dice.choice([0, 1, 2, 2**31, 2**32 - 1]), False)),
        ("AddAdmitRule", "ausssb", ([3], text, text, text, False))]
    malformed = [
        ("AddAdmitRule", "ausssb", ([3], "bob", "/" * dice.randrange(4097, 30_000), "", False)),
        ("ProtectWith", "aubasb", ([2], False, ["pinned"] * 17, False)),
        (method + "Now", None, ()), (method, None, ()), (method, "s", (text,)), (method, "ai", ([-1],)),
        (method, "v", (("au", [2]),)), (method, "a{ss}", ({"cpus": "2"},)), (method, "h", (sys.stdin,))]
    return dice.choice(well_formed if dice.random() < 0.1 else malformed)


def wrong(count):
    client = Connection()
    dice = random.Random(os.getuid())
    for _ in turns():
        answers = Counter()
        for _ in range(count // 5):
            serials = [client.send(*wrong_call(dice)) for _ in range(5)]
            answers.update(client.answer(serial) for serial in serials)
        tell(answers=answers)


def insistent():
    """Asks in vain, until it is told that it has asked too often."""
    client = Connection()
    for _ in turns():
        answers = Counter()
        while not answers["LimitExceeded"] and answers.total() < 2000:
            serials = [client.send("Status", "b", (False,)) for _ in range(4)]
            answers.update(client.answer(serial) for serial in serials)
        tell(answers=answers)


def denier():
    """Takes polkit's place, and says no to everything."""
    client = Connection()
    assert client.call("RequestName", "su", (POLKIT.bus_name, 0), to=BUS) == "done"
    turns()
    while True:
        message = client.bus.receive()
        if message.header.fields.get(HeaderFields.member) == "CheckAuthorization":
            client.bus.send(new_method_return(message, "(bba{ss})", ((False, False, {}),)))


def listener():
    """Takes polkit's place, answers nothing, and tells how many questions it has."""
    client = Connection()
    assert client.call("RequestName", "su", (POLKIT.bus_name, 0), to=BUS) == "done"
    questions = 0
    for _ in turns():
        with suppress(TimeoutError):
            while True:
                fields = client.bus.receive(timeout=3).header.fields
                questions += fields.get(HeaderFields.member) == "CheckAuthorization"
        tell(questions=questions)


def huge():
    """Calls of nearly the most that the system bus carries, sent without waiting for the answers."""
    client = Connection()
    text = "x" * 32_000_000
    for _ in turns():
        serials = [client.send(*call) for call in [
            ("AddAdmitRule", "ausssb", ([3], "bob", text, "", False)),
            ("ProtectWith", "aubasb", ([2], False, [text], False)),
            ("Protect", "aubb", ([2] * 100_000, False, False)),
            ("Status", "s", (text,))]]
        tell(answers=[client.answer(serial) for serial in serials])


if __name__ == "__main__":
    roles = {role.__name__: role
             for role in (honest, subscriber, outsider, crowd, prompted, wrong, insistent, denier, listener,
                          huge)}
    roles[sys.argv[1]](*map(int, sys.argv[2:]))
