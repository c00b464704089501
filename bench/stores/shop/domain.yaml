format: 1
name: Shop
ontology: shop.ontology.yaml
sources:
  primary: "${env.SHOP_URL}"
