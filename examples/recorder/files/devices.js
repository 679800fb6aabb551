// Runs the device that argv names, on a library that has a server side.
const devices = {
  amqp() {
    const broker = require('rhea').create_container();
    const links = [];
    broker.sasl_server_mechanisms.enable_plain(() => true);
    broker.on('sender_open', ({ sender }) => links.push(sender));
    broker.on('message', ({ receiver, message }) => links
      .filter((link) => link.sendable() && link.remote.attach.source.address === receiver.remote.attach.target.address)
      .forEach((link) => link.send(message)));
    broker.listen({ port: 5672 });
  },
  bacnet() {
    const device = new (require('@bacnet-js/client').default)({ port: 47808 });
    const value = ({ id }) => [id === 77 ? { type: 7, value: 'Supply air' } : { type: 4, value: Math.random() * 40 }];
    device.on('whoIs', ({ header }) => device.iAmResponse(header.sender, 1200, 3, 260));
    device.on('registerForeignDevice', ({ header }) => device.resultResponse(header.sender, 0));
    device.on('readProperty', ({ header, invokeId, payload: { objectId, property } }) => {
      device.readPropertyResponse(header.sender, invokeId, objectId, property, value(property));
    });
    device.on('readPropertyMultiple', ({ header, invokeId, payload }) => {
      device.readPropertyMultipleResponse(header.sender, invokeId, payload.properties.map((object) => ({
        objectId: object.objectId,
        values: object.properties.map((property) => ({ property, value: value(property) })),
      })));
    });
    for (const request of ['writeProperty', 'writePropertyMultiple', 'subscribeCov', 'subscribeProperty',
      'deviceCommunicationControl', 'reinitializeDevice', 'deleteObject', 'covNotify']) {
      device.on(request, ({ header, service, invokeId }) => device.simpleAckResponse(header.sender, service, invokeId));
    }
  },
  modbus() {
    const register = (address) => (address * 37 + Date.now()) % 4096;
    const vector = {
      getInputRegister: register, getHoldingRegister: register, getCoil: (address) => register(address) % 2 === 0,
      getDiscreteInput: () => true, setRegister() {}, setCoil() {},
      readDeviceIdentification: () => ({ 0: 'Example', 1: 'PM-100', 2: '1.4' }),
    };
    new (require('modbus-serial').ServerTCP)(vector, { host: '::', port: 502 }).on('socketError', () => {});
  },
  snap7() {
    const plc = new (require('node-snap7').S7Server)();
    const memory = () => Buffer.from(Array.from({ length: 1024 }, (_, i) => (i % 5 ? 0 : i * 7)));
    for (const block of [1, 2, 10]) plc.RegisterArea(plc.srvAreaDB, block, memory());
    for (const area of ['PE', 'PA', 'MK', 'TM', 'CT']) plc.RegisterArea(plc[`srvArea${area}`], memory());
    plc.StartTo('0.0.0.0');
    setInterval(() => plc, 1000);
  },
  snmp() {
    const snmp = require('net-snmp');
    const mib = snmp.createAgent({ port: 161, disableAuthorization: true }, () => {}).getMib();
    for (let i = 1; i <= 7; i++) {
      const name = `system${i}`;
      mib.registerProvider({
        name, type: snmp.MibProviderType.Scalar, oid: `1.3.6.1.2.1.1.${i}`,
        scalarType: snmp.ObjectType.OctetString, maxAccess: snmp.MaxAccess['read-write'],
      });
      mib.setScalarValue(name, 'Rack unit '.repeat(i));
    }
  },
};

process.on('uncaughtException', console.error); // a request that the library cannot decode
devices[process.argv[2]]();
