import { spawnSync } from "node:child_process";

export const text = (...lines: string[]) => lines.map((line) => `${line}\n`).join("");

export const ok = (...lines: string[]) => ({ stdout: text(...lines), stderr: "", exitCode: 0 });

export const unreadable = (...numbers: number[]) => ({
  stdout: "",
  stderr: text(...numbers.map((n) => `line ${n}: cannot read`)),
  exitCode: 1,
});

export function cli(args: string[], input: string) {
  const result = spawnSync(process.execPath, ["src/cli.ts", ...args], {
    input,
    encoding: "utf8",
    env: { ...process.env, NODE_NO_WARNINGS: "1" },
  });
  return { stdout: result.stdout, stderr: result.stderr, exitCode: result.status };
}
