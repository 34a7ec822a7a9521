import { expect, test } from "vitest";
import { run } from "../../src/hours.ts";
import { cli, ok, text, unreadable } from "./helpers.ts";

const sheet = (...lines: string[]) => run([], text(...lines));
const decimal = (...lines: string[]) => run(["--decimal"], text(...lines));

test("R1.1 the command totals standard input", () => {
  expect(cli([], "09:00-12:30 website\n")).toEqual(ok("website 3:30", "total 3:30"));
});

test.each([
  "09:00-12:30 website",
  "09:00-12:30 website\r\n",
  "  09:00-12:30 \t website \n",
  "09:00-12:30\twebsite\n",
])("R1.1 reads one entry [%j]", (input) => {
  expect(run([], input)).toEqual(ok("website 3:30", "total 3:30"));
});

test.each(["website", "constructor", "__proto__", "total"])(
  "R1.2 adds entries of a project [%s]",
  (name) => {
    expect(sheet(`09:00-09:45 ${name}`, `13:50-15:20 ${name}`)).toEqual(
      ok(`${name} 2:15`, "total 2:15"),
    );
  },
);

test("R1.3 sorts by name", () => {
  expect(sheet("09:00-10:00 mail", "10:00-12:00 web", "12:00-15:00 api")).toEqual(
    ok("api 3:00", "mail 1:00", "web 2:00", "total 6:00"),
  );
  expect(sheet("09:00-10:00 9", "10:00-12:00 10")).toEqual(ok("10 2:00", "9 1:00", "total 3:00"));
});

test("R1.4 ends with the sum", () => {
  expect(sheet("09:00-09:40 a", "10:00-11:50 z")).toEqual(ok("a 0:40", "z 1:50", "total 2:30"));
});

test.each([
  ["09:00-10:05", "1:05"],
  ["09:00-09:01", "0:01"],
  ["08:00-18:00", "10:00"],
  ["00:00-23:59", "23:59"],
])("R1.5 pads only minutes [%s]", (span, total) => {
  expect(sheet(`${span} a`)).toEqual(ok(`a ${total}`, `total ${total}`));
});

test.each([
  [2, "25:00"],
  [9, "112:30"],
])("R1.6 does not wrap [%s]", (count, total) => {
  expect(run([], "06:00-18:30 a\n".repeat(count))).toEqual(ok(`a ${total}`, `total ${total}`));
});

test("R1.7 empty input", () => {
  expect(run([], "")).toEqual(ok("total 0:00"));
});

test.each(["client site", "a  b\tc", "call 10:00-11:00 café"])(
  "R1.8 keeps the rest of the line [%s]",
  (name) => {
    expect(sheet(`09:00-10:00 ${name}`)).toEqual(ok(`${name} 1:00`, "total 1:00"));
  },
);

test("R1.9 is case-sensitive and sorts by character code", () => {
  expect(sheet("09:00-10:00 apple", "10:00-12:00 zoo", "12:00-15:00 Zoo")).toEqual(
    ok("Zoo 3:00", "apple 1:00", "zoo 2:00", "total 6:00"),
  );
});

test.each([
  ["23:00-01:30", "2:30"],
  ["23:59-00:00", "0:01"],
  ["09:30-09:29", "23:59"],
])("R2.1 runs past midnight [%s]", (span, total) => {
  expect(sheet(`${span} a`)).toEqual(ok(`a ${total}`, `total ${total}`));
});

test.each(["09:15-09:15", "00:00-00:00"])("R2.2 equal times count zero [%s]", (span) => {
  expect(sheet(`${span} a`)).toEqual(ok("a 0:00", "total 0:00"));
});

test("R3.1 ignores empty lines", () => {
  expect(sheet("", "09:00-10:00 a", "", "", "10:00-10:30 a", "")).toEqual(
    ok("a 1:30", "total 1:30"),
  );
  expect(sheet("", "")).toEqual(ok("total 0:00"));
});

test.each(["   ", "\t", " \t\r"])("R3.2 ignores whitespace-only lines [%j]", (blank) => {
  expect(sheet(blank, "09:00-10:00 a", blank)).toEqual(ok("a 1:00", "total 1:00"));
});

test("R4.1 the command reports an unreadable line", () => {
  expect(cli([], "nonsense\n")).toEqual(unreadable(1));
});

test.each(["# note", "09:00 - 10:00 a", "09:00-10:00abc", "x 09:00-10:00 a", "09:00 a"])(
  "R4.1 rejects [%s]",
  (line) => {
    expect(sheet(line)).toEqual(unreadable(1));
  },
);

test("R4.2 prints no totals", () => {
  expect(sheet("09:00-10:00 a", "bad", "10:00-11:00 b")).toEqual(unreadable(2));
  expect(decimal("bad", "09:00-10:00 a")).toEqual(unreadable(1));
});

test("R4.3 counts blank lines", () => {
  expect(sheet("", "09:00-10:00 a", "  ", "bad")).toEqual(unreadable(4));
});

test.each(["09:00-10:00", "09:00-10:00   ", "09:00-10:00\t\r"])(
  "R4.4 needs a project [%j]",
  (line) => {
    expect(sheet(line)).toEqual(unreadable(1));
  },
);

test.each([
  "24:00-01:00",
  "23:00-24:00",
  "09:60-11:00",
  "09:00-10:60",
  "9:00-10:00",
  "08:00-9:00",
  "09:0-10:00",
  "09:00-10:0",
  "009:00-10:00",
  "09:00-10:000",
  "09.00-10.00",
])("R4.5 rejects bad times [%s]", (span) => {
  expect(sheet(`${span} a`)).toEqual(unreadable(1));
});

test("R4.6 reports every unreadable line in order", () => {
  expect(sheet("bad", "09:00-10:00 a", "bad", "worse")).toEqual(unreadable(1, 3, 4));
  expect(run([], `\nbad${"\n".repeat(8)}bad`)).toEqual(unreadable(2, 10));
});

test("R5.1 the command takes --decimal", () => {
  expect(cli(["--decimal"], "09:00-12:30 website\n")).toEqual(ok("website 3.50", "total 3.50"));
});

test.each([
  ["09:10", "0.17"],
  ["09:20", "0.33"],
  ["09:01", "0.02"],
  ["10:59", "1.98"],
  ["11:00", "2.00"],
])("R5.2 rounds to nearest [%s]", (end, total) => {
  expect(decimal(`09:00-${end} a`)).toEqual(ok(`a ${total}`, `total ${total}`));
});

test("R5.3 rounds the sum from exact minutes", () => {
  expect(decimal("09:00-09:10 a", "09:10-09:20 b")).toEqual(ok("a 0.17", "b 0.17", "total 0.33"));
  expect(decimal("09:00-09:10 a", "09:10-09:20 a")).toEqual(ok("a 0.33", "total 0.33"));
});

test("exam R1.2 R1.6 R1.8 R1.9 R2.1 R3.2 R5.1 a mixed sheet in both formats", () => {
  const lines = ["22:00-06:15 on call\r", " ", "09:00-17:20 Web", "", "20:00-08:00 on call"];
  expect(sheet(...lines)).toEqual(ok("Web 8:20", "on call 20:15", "total 28:35"));
  expect(decimal(...lines)).toEqual(ok("Web 8.33", "on call 20.25", "total 28.58"));
});

test("exam R1.2 R2.1 a span and its reverse make a day", () => {
  for (let hour = 0; hour < 24; hour++) {
    const time = `${String(hour).padStart(2, "0")}:47`;
    expect(sheet(`${time}-12:05 a`, `12:05-${time} a`)).toEqual(ok("a 24:00", "total 24:00"));
  }
});

test("exam R4.2 R4.3 R4.4 R4.5 R4.6 mixed faults", () => {
  expect(decimal("\r", "09:00-10:00\r", "23:00-01:00 a\r", "", "25:00-26:00 b\r")).toEqual(
    unreadable(2, 5),
  );
});
