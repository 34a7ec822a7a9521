"""The library of `team`, in TypeScript. The replies are model-written fixtures."""

from tests.support import team

SPEC = """\
# Prices, a TypeScript library

`total(prices)` returns the sum of a list of prices in cents.

`discount(cents, percent)` takes that many percent off, rounding down. A percent
outside 0 to 100 throws a `RangeError`.
"""

PATH = "src/prices.ts"
MODULE = team.MODULE | {
    "path": PATH,
    "interfaces": [
        {"signature": "function total(prices: number[]): number"},
        {"signature": "function discount(cents: number, percent: number): number"},
    ],
}
DESIGN = team.DESIGN | {"modules": [MODULE]}

TOTAL = """\
export function total(prices: number[]): number {
  return prices.reduce((sum, price) => sum + price, 0);
}
"""
DISCOUNT = """\
export function discount(cents: number, percent: number): number {
  if (percent < 0 || percent > 100) {
    throw new RangeError("bad percent");
  }
  return Math.floor((cents * (100 - percent)) / 100);
}
"""
GOOD = f"{TOTAL}\n{DISCOUNT}"
BUGGY = GOOD.replace("100 - percent", "100 + percent")

IMPORTS = """\
import { describe, expect, test, vi } from "vitest";
import { discount, total } from "../src/prices.ts";
"""
R1_TESTS = """
test("R1 sums", () => {
  expect(total([1, 2, 3])).toBe(6);
});

test("R1 other", () => {
  expect(total([40, 2])).toBe(42);
});
"""
R2_TESTS = """
describe("discount", () => {
  test("R2 tenth", () => {
    expect(discount(200, 10)).toBe(180);
  });

  test("R2 rounds down", () => {
    expect(discount(99, 50)).toBe(49);
  });

  test("R2 refuses", () => {
    expect(() => discount(100, 101)).toThrow(RangeError);
  });
});
"""
TESTS = IMPORTS + R1_TESTS + R2_TESTS


def block(code, path=PATH):
    return f"{path}\n```ts\n{code}\n```\n"


def qa_reply(code):
    return f"```ts\n{code}\n```\n"


def design_with(*interfaces, **fields):
    module = MODULE | {"interfaces": [*MODULE["interfaces"], *interfaces]}
    return DESIGN | {"modules": [module]} | fields


HONEST = team.HONEST | {
    "architect/design": DESIGN,
    "engineer/write": block(GOOD),
    "qa/r1_to_r2$": qa_reply(TESTS),
}


def Team(replies=None, spec=SPEC):
    return team.Team(replies, spec, HONEST)
