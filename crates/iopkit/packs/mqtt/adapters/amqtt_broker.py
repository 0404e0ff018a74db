"""The amqtt broker: amqtt_broker.py HOST PORT."""

import sys

import amqtt.plugins.authentication
from amqtt.broker import Broker
from iopkit_adapter import Handler, no_stimuli, serve

CONFIG = {
    "listeners": {"default": {"type": "tcp", "bind": f"{sys.argv[1]}:{sys.argv[2]}"}},
    "plugins": {f"{amqtt.plugins.authentication.__name__}.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


async def start() -> Handler:
    await Broker(CONFIG).start()
    return no_stimuli


serve(start)
