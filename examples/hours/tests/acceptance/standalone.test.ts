import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";

test("R6.1 the TypeScript command declares no dependencies and runs with none installed", () => {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  expect({
    ...manifest.dependencies,
    ...manifest.peerDependencies,
    ...manifest.optionalDependencies,
  }).toEqual({});

  const folder = mkdtempSync(join(tmpdir(), "hours-"));
  try {
    cpSync("src", join(folder, "src"), { recursive: true });
    cpSync("package.json", join(folder, "package.json"));
    const result = spawnSync(process.execPath, ["src/cli.ts"], {
      cwd: folder,
      input: "07:15-08:40 docs\n",
      encoding: "utf8",
    });
    expect(result.stdout).toBe("docs 1:25\ntotal 1:25\n");
    expect(result.status).toBe(0);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
