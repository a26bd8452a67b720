openapi: 3.0.3
info: {title: A part of Prometheus's HTTP API, version: "1"}
paths:
  /api/v1/query:
    get:
      operationId: query
      summary: Evaluate a PromQL expression now.
      parameters:
        - {name: query, in: query, required: true, schema: {type: string}}
      responses:
        200: {description: The matching series.}
  /api/v1/label/{name}/values:
    get:
      operationId: label_values
      summary: List the values that a label has.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        200: {description: The values.}
  /api/v1/admin/tsdb/delete_series:
    post:
      operationId: delete_series
      summary: Delete all data of the series that match.
      parameters:
        - name: match[]
          in: query
          required: true
          schema: {type: array, minItems: 1, items: {type: string}}
      responses:
        204: {description: Deleted.}
