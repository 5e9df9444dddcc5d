"""What people state: events, overrides, budgets, lead times and a scenario's regressors.

`reading` turns any of their files into `Statement`s. `timing` finds the periods that one covers and
`names` the series. The module of its kind then says what it does to them; for events, `placing`.
"""
