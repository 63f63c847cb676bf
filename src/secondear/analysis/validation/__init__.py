"""May a judge stand in for people?"""
