#!/usr/bin/env node
import { text } from 'node:stream/consumers'
import { run } from './hours.ts'

const result = run(process.argv.slice(2), await text(process.stdin))
process.stdout.write(result.stdout)
process.stderr.write(result.stderr)
process.exitCode = result.exitCode
