"""Which group of conversations is broken?"""
