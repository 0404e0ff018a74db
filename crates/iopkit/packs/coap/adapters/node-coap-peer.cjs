// The node-coap client or server: node-coap-peer.cjs client|server HOST PORT [OWN_HOST]
'use strict'

const dgram = require('node:dgram')
const { once } = require('node:events')
const { emit, locate, serve } = require('./iopkit-adapter.cjs')

const coap = require(locate('coap'))
const [party, host, port, ownHost] = process.argv.slice(2)

async function startClient () {
  const socket = dgram.createSocket('udp4').bind(0, ownHost)
  await once(socket, 'listening')
  const agent = new coap.Agent({ socket })
  return {
    request ({ method, path, confirmable, payload }) {
      const [pathname, query] = path.split('?')
      const request = coap.request({ agent, hostname: host, port: Number(port), method, pathname, query, confirmable })
      request.on('response', (response) => {
        // A reset comes as a response with the code 0.00.
        const code = Number(response.code.replace('.', ''))
        if (code === 0) emit('failed', {})
        else emit('response', { code, payload: response.payload.toString() })
      })
      request.on('error', () => emit('failed', {}))
      request.end(payload || undefined)
    }
  }
}

async function startServer () {
  let example = 'example'
  // A request that is carried out twice shows in this count.
  let writes = 0
  const write = () => [++writes === 1 ? '2.01' : '2.04', String(writes)]
  const resources = {
    '/example_data': {
      GET: (_, response) => { response.setOption('Content-Format', 'text/plain'); return ['2.05', example] },
      PUT: (request) => { example = request.payload; return ['2.04'] }
    },
    '/': { GET: (_, response) => { response.setOption('Content-Format', 'text/plain'); return ['2.05', 'index'] } },
    '/async': { GET: () => ['2.05', 'done', 300] },
    '/new': {
      GET: () => [writes ? '2.05' : '4.04', String(writes)],
      POST: write,
      PUT: write,
      DELETE: () => { writes = 0; return ['2.02'] }
    }
  }
  const server = coap.createServer((request, response) => {
    const resource = resources[request.url.split('?')[0]]
    const [code, payload, delay] = resource?.[request.method]?.(request, response) ?? [resource ? '4.05' : '4.04']
    response.code = code
    response.on('error', (error) => console.error(error.message))
    if (delay) setTimeout(() => response.end(payload), delay)
    else response.end(payload)
  })
  await new Promise((resolve) => server.listen(Number(port), host, resolve))
  return {}
}

// Neither has `stop`: node-coap cannot cancel its retransmissions, so each test gets a new process.
serve(party === 'client' ? startClient : startServer)
