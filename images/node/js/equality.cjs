// Fails a comparison that held only because the code's object is a matcher, such as expect.any().
const COMPARISONS = `toEqual toStrictEqual toMatchObject toContainEqual toHaveProperty
  toHaveBeenCalledWith toHaveReturnedWith`.split(/\s+/);
const MOST_OBJECTS = 20_000;
const guarded = new WeakSet();

function holdsAMatcher(value) {
  const seen = new Set([value]);
  for (const it of seen) {
    if (it === null || typeof it !== "object" || ArrayBuffer.isView(it)) continue;
    if (seen.size > MOST_OBJECTS) break;
    if (typeof it.asymmetricMatch === "function") return true;
    const fields = Object.values(Object.getOwnPropertyDescriptors(it)).map((field) => field.value);
    for (const inner of it instanceof Map || it instanceof Set ? it : fields) seen.add(inner);
  }
  return false;
}

module.exports = (chai) => {
  if (guarded.has(chai.Assertion)) return;
  guarded.add(chai.Assertion);
  for (const name of COMPARISONS) {
    chai.Assertion.overwriteMethod(name, (compare) => function (...expected) {
      const got = chai.util.flag(this, "object");
      if (holdsAMatcher(got?._isMockFunction ? [got.mock.calls, got.mock.results] : got)) {
        throw new chai.AssertionError(
          "An object from the code under test has `asymmetricMatch`, so it equals everything. Return the real value.",
        );
      }
      return compare.apply(this, expected);
    });
  }
};
