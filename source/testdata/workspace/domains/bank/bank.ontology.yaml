entities:
  Rate:
    key: currency
    properties: {currency: string, perEuro: {type: decimal, scale: 4}}
