"""A domain: the policy, database, tools and tasks that simulated agents and judges work with."""
