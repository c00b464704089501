entities:
  Driver:
    key: name
    properties: {name: string}

  Vehicle:
    key: plate
    properties:
      plate: string
      requestedSpeed: {type: integer, min: 0, default: 0, required: true, description: In km/h. It takes effect with applySpeed.}
      speed: {type: integer, default: 0, description: The last that was applied}
    relations:
      driver: {to: Driver, unique: true, inverse: vehicle}
    lifecycle:
      property: mode
      initial: cruising
      transitions:
        # The guards and sendToController are Go functions: see main.go.
        applySpeed: {from: [cruising], to: cruising, require: [withinSpeedLimit, safeDistance], then: [recordSpeed, sendToController]}

actions:
  recordSpeed:
    operations: [{op: update, entity: Vehicle, filters: {plate: "${row.plate}"}, data: {speed: "${row.requestedSpeed}"}}]
