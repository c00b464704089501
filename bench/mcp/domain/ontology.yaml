entities:
  Customer:
    key: id
    properties: {id: integer, name: string, email: string, balance: integer}
    relations: {city: {to: City, required: true}}
  City:
    key: name
    properties: {name: string}
    relations: {region: {to: Region, required: true}}
  Region:
    key: name
    properties: {name: string}
