"""A stand-in for your agent. It is given the messages so far, and returns its reply."""


def agent(messages):
    if "cost" in messages[-1]["content"]:
        return "A visit is forty-five dollars."
    return "We are closed on Sunday, and open on every other day."
