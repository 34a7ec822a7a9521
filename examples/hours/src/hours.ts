/** What the command prints, and its exit code. */
export interface Result {
  stdout: string
  stderr: string
  exitCode: number
}

interface Entry {
  project: string
  minutes: number
}

const MINUTES_PER_DAY = 24 * 60
const ENTRY = /^([01]\d|2[0-3]):([0-5]\d)-([01]\d|2[0-3]):([0-5]\d)[ \t]+(.+)$/s

/** Reads one trimmed line; undefined if it is not an entry. */
function parseEntry(line: string): Entry | undefined {
  const match = ENTRY.exec(line)
  if (!match) return undefined
  const [, startHour, startMinute, endHour, endMinute, project = ''] = match
  const start = Number(startHour) * 60 + Number(startMinute)
  const end = Number(endHour) * 60 + Number(endMinute)
  return { project, minutes: (end - start + MINUTES_PER_DAY) % MINUTES_PER_DAY }
}

function formatClock(minutes: number): string {
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, '0')}`
}

function formatDecimal(minutes: number): string {
  return (minutes / 60).toFixed(2)
}

/** Does the command's work, given its arguments and all of standard input. */
export function run(args: string[], input: string): Result {
  const totals = new Map<string, number>()
  let sum = 0
  let stderr = ''

  for (const [index, raw] of input.split('\n').entries()) {
    const line = raw.trim()
    if (line === '') continue
    const entry = parseEntry(line)
    if (entry) {
      totals.set(entry.project, (totals.get(entry.project) ?? 0) + entry.minutes)
      sum += entry.minutes
    } else {
      stderr += `line ${index + 1}: cannot read\n`
    }
  }
  if (stderr !== '') return { stdout: '', stderr, exitCode: 1 }

  const format = args.includes('--decimal') ? formatDecimal : formatClock
  const rows = [...totals]
  rows.sort(([a], [b]) => (a < b ? -1 : 1))
  rows.push(['total', sum])
  const stdout = rows.map(([name, minutes]) => `${name} ${format(minutes)}\n`).join('')
  return { stdout, stderr: '', exitCode: 0 }
}
