class Unbalanced(Exception):
    pass


class Book:
    def __init__(self):
        self._postings = []

    def post(self, day, entries):
        if len(entries) < 2 or sum(entries.values()):
            raise Unbalanced
        self._postings += [(day, name, cents) for name, cents in entries.items()]

    def balance(self, account, on=None):
        return sum(
            cents
            for day, name, cents in self._postings
            if f"{name}:".startswith(f"{account}:") and (on is None or day <= on)
        )

    def accounts(self):
        return sorted({name for _, name, _ in self._postings})
