from ledger.money import format_amount


def trial_balance(book):
    names = sorted({name.split(":")[0] for name in book.accounts()})
    return [f"{name} {format_amount(book.balance(name))}" for name in names if book.balance(name)]
