// The adapter's side of iopkit's JSON-lines protocol, for adapters written for Node.js 26.
// Run with a package's name, it tells by its exit status whether that package is installed.
'use strict'

const { execFileSync } = require('node:child_process')
const path = require('node:path')
const readline = require('node:readline')

class Unsupported extends Error {}

const say = (line) => process.stdout.write(JSON.stringify(line) + '\n')
const emit = (event, fields) => say({ event, fields })

// Finds a package in the project, or where `npm install --global` puts it. It does not load the package.
// The search does not start at `__dirname`, which is in the shared temporary directory for a built-in pack.
function locate (name) {
  try {
    const paths = [process.env.IOPKIT_PROJECT, path.join(process.execPath, '../../lib')].filter(Boolean)
    return require.resolve(name, { paths })
  } catch {
    return require.resolve(name, { paths: [execFileSync('npm', ['root', '--global'], { encoding: 'utf8' }).trim()] })
  }
}

// `start` sets up one test. It gives a function for each stimulus and, if it can undo it all, `stop`.
async function serve (start) {
  let session = await start()
  say({ control: 'ready', resettable: 'stop' in session })
  for await (const text of readline.createInterface({ input: process.stdin })) {
    const { control, event, fields } = JSON.parse(text)
    if (control === 'reset') {
      await session.stop()
      session = await start()
      say({ control: 'ready', resettable: 'stop' in session })
      continue
    }
    try {
      if (!session[event]) throw new Unsupported(`it takes no stimulus such as ${event}`)
      await session[event](fields)
    } catch (error) {
      say({ control: error instanceof Unsupported ? 'unsupported' : 'error', reason: error.message })
    }
  }
  process.exit(0)
}

module.exports = { Unsupported, emit, locate, serve }
if (require.main === module) locate(process.argv[2])
