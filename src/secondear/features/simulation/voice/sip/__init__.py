"""Calls over SIP. Only `address` and `allowance` can be imported without the sip extra."""
