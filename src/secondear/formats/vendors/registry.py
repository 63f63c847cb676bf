"""Every vendor. To add one, write a file here that exports `VENDOR`, and name the file in `_FILES`."""

from importlib import import_module

from secondear.formats.vendors.vendor import Vendor

# Their formats are tried on a record in this order.
_FILES = (
    "vapi",
    "retell",
    "elevenlabs",
    "twilio",
    "livekit",
)

VENDORS: tuple[Vendor, ...] = tuple(import_module(f"{__package__}.{file}").VENDOR for file in _FILES)
VENDOR_FORMATS = tuple(vendor.format for vendor in VENDORS if vendor.format)
WEBHOOKS = {vendor.name: vendor.webhook for vendor in VENDORS if vendor.webhook}
APIS = {vendor.name: vendor.api for vendor in VENDORS if vendor.api}
# One vendor's call can link to another's storage, so every download may use any of these.
STORAGE_HOSTS = tuple(host for vendor in VENDORS for host in vendor.storage_hosts)
