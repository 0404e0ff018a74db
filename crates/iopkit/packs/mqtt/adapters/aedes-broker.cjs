// The Aedes broker: aedes-broker.cjs HOST PORT
'use strict'

const { once } = require('node:events')
const net = require('node:net')
const { locate, serve } = require('./iopkit-adapter.cjs')

const [host, port] = process.argv.slice(2)
const loading = import(locate('aedes'))

serve(async () => {
  const broker = await (await loading).Aedes.createBroker()
  const sockets = []
  const server = net.createServer((socket) => {
    sockets.push(socket)
    broker.handle(socket)
  })
  await once(server.listen(Number(port), host), 'listening')
  return {
    async stop () {
      broker.close()
      sockets.forEach((socket) => socket.destroy())
      await once(server.close(), 'close')
    }
  }
})
