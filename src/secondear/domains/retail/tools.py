"""What the agent can do. Each function gets the database first; a ValueError goes back to the agent."""

from typing import Any, Literal

READ_ONLY = ["verify_customer", "get_customer", "get_order", "get_product"]

Record = dict[str, Any]


def verify_customer(db: Record, customer_number: str, zip_code: str) -> Record:
    """Check a caller's customer number against their zip code, and get their account."""
    if db["customers"].get(customer_number, {}).get("zip_code") != zip_code:
        raise ValueError("no customer has that number and zip code")
    return get_customer(db, customer_number)


def get_customer(db: Record, customer_number: str) -> Record:
    """Get a customer's store credit and order numbers."""
    credit = _find(db["customers"], customer_number, "customer")["store_credit"]
    orders = [number for number, order in db["orders"].items() if order["customer"] == customer_number]
    return {"customer_number": customer_number, "store_credit": credit, "orders": orders}


def get_order(db: Record, order_number: str) -> Record:
    """Get an order's customer, status, address and items."""
    return _find(db["orders"], order_number, "order")


def get_product(db: Record, product: str) -> Record:
    """Get a product's variants, with their prices and stock, and its terms."""
    return _find(db["products"], product, "product")


def cancel_order(db: Record, order_number: str) -> Record:
    """Cancel a whole order, and refund it to the card."""
    order = get_order(db, order_number)
    order["status"] = "cancelled"
    return {"refunded": round(sum(item["price"] for item in order["items"].values()), 2)}


def change_address(db: Record, order_number: str, address: str) -> Record:
    """Set the street address that an order goes to."""
    get_order(db, order_number)["address"] = address
    return {"address": address}


def return_item(
    db: Record, order_number: str, product: str, refund_to: Literal["card", "store_credit"]
) -> Record:
    """Take back one item of an order, and refund it."""
    order = get_order(db, order_number)
    item = _find(order["items"], product, "item")
    if "refunded_to" in item:
        raise ValueError("that item has been returned already")
    item["refunded_to"] = refund_to
    if refund_to == "store_credit":
        _credit(db, order, item["price"])
    return {"refunded": item["price"]}


def exchange_item(db: Record, order_number: str, product: str, variant: str) -> Record:
    """Swap an item for another variant. The card is charged or refunded the difference."""
    item = _find(get_order(db, order_number)["items"], product, "item")
    price = _find(get_product(db, product)["variants"], variant, "variant")["price"]
    item.update(variant=variant.lower(), price=price)
    return item


def compensate(db: Record, order_number: str, amount: float) -> Record:
    """Give the order's customer store credit, as an apology."""
    order = get_order(db, order_number)
    order["compensated"] = True
    return {"store_credit": _credit(db, order, amount)}


def _credit(db: Record, order: Record, amount: float) -> float:
    customer = db["customers"][order["customer"]]
    customer["store_credit"] = balance = round(float(customer["store_credit"]) + amount, 2)
    return balance


def _find(records: dict[str, Record], name: str, kind: str) -> Record:
    if (found := records.get(name.strip().lstrip("#").lower())) is None:
        raise ValueError(f'there is no {kind} "{name}"')
    return found
