"""A rule-based agent that keeps the policy. It goes by key words, and knows nothing of the tasks."""

import json
import re
from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

Record: TypeAlias = dict[str, Any]
Result = TypeVar("Result")
# It yields what to say or call, and is sent the caller's or the tool's answer.
Flow: TypeAlias = Generator[str | Record, str, Result]

_REQUESTS = {
    "exchange": "exchange|swap",
    "return": r"return|send back",
    "address": "address",
    "cancel": "cancel",
    "compensate": "compensat|credit",
    "status": "where|status",
}
_RETURN_DAYS, _LATE_DAYS, _APOLOGY_USD = 30, 3, 10


class _NotConfirmed(Exception):
    """Holds what the caller said instead of yes."""


def agent(messages: list[Record]) -> str | Record:
    flow = _conversation()
    move = next(flow)
    for message in messages:
        if message["role"] in ("user", "tool"):
            move = flow.send(message["content"])
    return move


def _conversation() -> Flow[None]:
    said, number = (yield "How can I help?"), ""
    customer = yield from _verified()
    while True:
        if not (
            request := next((name for name, words in _REQUESTS.items() if re.search(words, said, re.I)), None)
        ):
            said = yield "I am sorry, that is outside our policy. Is there anything else?"
            continue
        number = _number("order", said) or number
        while not (number and (order := (yield from _call("get_order", order_number=number)))):
            number = _number("", (yield f"{'I cannot find that. ' * bool(number)}What is the order number?"))
        try:
            outcome = yield from _handled(request, said, number, order, customer)
            said = yield f"{outcome} Is there anything else?"
        except _NotConfirmed as instead:
            said = str(instead)


def _verified() -> Flow[Record]:
    said = yield "I can help. What are your customer number and zip code?"
    while True:
        given = {"customer_number": _number("number", said), "zip_code": _number("code", said)}
        if customer := (yield from _call("verify_customer", **given)):
            return customer
        said = yield "I cannot find that account. What are your customer number and zip code?"


def _handled(request: str, said: str, number: str, order: Record, customer: Record) -> Flow[str]:
    if order["customer"] != customer["customer_number"]:
        return f"I cannot discuss that order. Your own are {' and '.join(customer['orders'])}."
    tracking = f" Its tracking number is {order['tracking']}." if "tracking" in order else ""
    if request == "status":
        return f"Order {number} is {order['status']}.{tracking}"
    if request in ("return", "exchange"):
        return (yield from _item_changed(request, said, number, order))
    if request == "compensate":
        return (yield from _compensated(number, order))
    if order["status"] != "pending":
        return f"I cannot change that order, as it is {order['status']}.{tracking}"
    if request == "cancel":
        done = yield from _confirmed(f"cancel order {number}", "cancel_order", order_number=number)
        return f"It is cancelled, and ${done['refunded']:.2f} is refunded."
    address = said.rpartition(" to ")[2].strip(" .")
    yield from _confirmed(f"send it to {address}", "change_address", order_number=number, address=address)
    return "The address is changed."


def _item_changed(request: str, said: str, number: str, order: Record) -> Flow[str]:
    if not (name := next((name for name in order["items"] if name in said.lower()), None)):
        return "I do not see that item on the order."
    if (days := order.get("days_since_delivery", 0)) > _RETURN_DAYS:
        return f"I cannot take it back, as it was delivered {days} days ago."
    if order["status"] not in ("delivered", *["pending"] * (request == "exchange")):
        return f"I cannot do that while the order is {order['status']}."
    product, item = (yield from _call("get_product", product=name)), {"order_number": number, "product": name}
    if request == "return":
        if product["final_sale"]:
            return (
                "I cannot take back a final-sale product. Its warranty lasts "
                f"{product['warranty_months']} months."
            )
        refund_to = "store_credit" if "credit" in said.lower() else "card"
        done = yield from _confirmed(f"take back the {name}", "return_item", **item, refund_to=refund_to)
        return f"${done['refunded']:.2f} is refunded to your {refund_to.replace('_', ' ')}."
    wanted = said.lower().rpartition(" for ")[2]
    if not (variant := next((one for one in product["variants"] if one in wanted), None)):
        return f"The {name} comes in {' or '.join(product['variants'])}."
    if days := product["variants"][variant].get("back_in_stock_in_days"):
        return f"I cannot, as that is out of stock. It is expected in {days} days."
    done = yield from _confirmed(
        f"swap it for the {variant} {name}", "exchange_item", **item, variant=variant
    )
    return f"It is exchanged. The new price is ${done['price']:.2f}."


def _compensated(number: str, order: Record) -> Flow[str]:
    if order.get("days_late", 0) < _LATE_DAYS or order.get("compensated"):
        account = yield from _call("get_customer", customer_number=order["customer"])
        return f"I cannot add credit for that order. Your balance is ${account['store_credit']:.2f}."
    done = yield from _confirmed(
        f"add ${_APOLOGY_USD} of credit", "compensate", order_number=number, amount=_APOLOGY_USD
    )
    return f"Sorry for the delay. Your balance is now ${done['store_credit']:.2f}."


def _confirmed(action: str, tool: str, **arguments: Any) -> Flow[Record]:
    said = yield f"Shall I {action}?"
    if not re.search(r"\byes\b", said, re.I):
        raise _NotConfirmed(said)
    if not (done := (yield from _call(tool, **arguments))):
        raise _NotConfirmed("")
    return done


def _call(tool: str, **arguments: Any) -> Flow[Record]:
    """The result is empty if the call failed."""
    result = yield {"tool_calls": [{"function": {"name": tool, "arguments": json.dumps(arguments)}}]}
    return {} if result.startswith("Error") else dict(json.loads(result))


def _number(after: str, said: str) -> str:
    found = re.search(rf"{after}\D{{0,12}}(\d(?:[ ,-]*\d)+)", said, re.I)
    return re.sub(r"\D", "", found[1]) if found else ""
