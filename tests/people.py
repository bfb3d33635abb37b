"""A server for people, and scripts that answer in their place."""

import json
import re
from contextlib import contextmanager
from html import unescape
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from selenium.webdriver import Keys

from support import spawn
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.record.versions import latest


def person(name="one", more=""):
    return f'[jurors.{name}]\nprovider = "person"\nscripted = true\n{more}\n'


class Links(dict):
    """Once the server has ended, `told` has what it said to the organiser."""

    told = ""


@contextmanager
def serving(folder, port):
    with spawn("serve", folder, "--port", port, "--json") as server:
        links = Links()
        try:
            links.update(json.loads(server.stdout.readline())["links"])
            yield links
        finally:
            server.kill()
            links.told = server.stderr.read()
    assert "Traceback" not in links.told


def fetch(link, form=None):
    try:
        with urlopen(link, form and urlencode(form).encode()) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def main_of(link):
    return fetch(link)[1].partition("<main>")[2].partition("</main>")[0]


def form_for(link, good=True):
    """What a script would send for the item at this address, or None if there is none."""
    page = main_of(link)
    if not (form := dict(re.findall(r'name="(ticket|replaces)" value="(\w*)"', page))):
        return None
    first = unescape(re.search(r'id="(?:a|text)">(.*?)</div>', page, re.S)[1])
    choices = ("A", "B") if 'id="a"' in page else ("pass", "fail")
    return form | {"preference": choices[("GOOD" in first) != good]}


def answer_some(link, count=None, good=True):
    """Returns the forms that were sent."""
    sent = []
    while len(sent) != count and (form := form_for(link, good)):
        assert fetch(link, form)[0] == 200
        sent.append(form)
    return sent


def recorded(folder):
    """The reply that counts for each call that has one, by the passages as they were shown."""
    with Record(folder) as record:
        plan, replies = latest(history := History(record)).plan, {}
        for call in plan.calls:
            if call.juror in plan.design.persons and (attempt := history.closing(call.id)) and attempt.reply:
                replies[tuple(call.values()[name] for name in plan.task.shown)] = json.loads(record.blob(attempt.reply))
    return replies


def progress(page):
    return int(page.seen("#progress").split()[0])


def leave(page, action):
    """Does something that leads to another page, and waits for that."""
    page.js("window.left = true")
    action()
    page.until(lambda: page.js("return !window.left && document.readyState === 'complete'"))


def send(page):
    leave(page, lambda: page.press(Keys.ENTER))
