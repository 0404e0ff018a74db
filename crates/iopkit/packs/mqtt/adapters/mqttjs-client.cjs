// The MQTT.js client: mqttjs-client.cjs HOST PORT
'use strict'

const { setTimeout: sleep } = require('node:timers/promises')
const { Unsupported, emit, locate, serve } = require('./iopkit-adapter.cjs')

const mqtt = require(locate('mqtt'))
const [host, port] = process.argv.slice(2)
// How long a connection that has just been closed may take to notice.
const CLOSING_MILLISECONDS = 500

serve(async () => {
  const connections = new Map()
  // By client id: the stores of a lasting session, and the end of its last connection.
  const sessions = new Map()
  const report = (error) => error && console.error(error.message)

  async function storesFor ({ client, clean }) {
    const earlier = sessions.get(client)
    sessions.delete(client)
    if (!clean && earlier && await Promise.race([earlier.closed, sleep(CLOSING_MILLISECONDS, 'open')]) !== 'open') {
      return earlier.stores
    }
    return { incomingStore: new mqtt.Store({ clean: false }), outgoingStore: new mqtt.Store({ clean: false }) }
  }

  return {
    async connect (fields) {
      const { conn, client: clientId, clean, keep_alive: keepalive } = fields
      if (clientId === '' && !clean) throw new Unsupported('it refuses a lasting session without a client id')
      const stores = await storesFor(fields)
      const will = fields.will
        ? { topic: fields.will_topic, payload: fields.will_payload, qos: fields.will_qos, retain: fields.will_retain }
        : undefined
      const client = mqtt.connect({ host, port: Number(port), clientId, clean, keepalive, will, reconnectPeriod: 0, ...stores })
      client.on('error', report)
      client.on('connect', ({ sessionPresent }) => emit('connected', { conn, session_present: sessionPresent }))
      client.on('message', (topic, payload, { qos, retain }) => {
        emit('message', { conn, topic, payload: payload.toString(), qos, retain })
      })
      connections.set(conn, client)
      if (!clean) sessions.set(clientId, { stores, closed: new Promise((resolve) => client.once('close', resolve)) })
    },
    subscribe: ({ conn, filter, qos }) => connections.get(conn).subscribe(filter, { qos }, report),
    unsubscribe: ({ conn, filter }) => connections.get(conn).unsubscribe(filter, report),
    publish: ({ conn, topic, payload, qos, retain }) => connections.get(conn).publish(topic, payload, { qos, retain }, report),
    disconnect: ({ conn }) => connections.get(conn).end(),
    stop () {
      for (const client of connections.values()) {
        client.removeAllListeners('connect').removeAllListeners('message').end(true)
        client.stream.destroy()
      }
    }
  }
})
