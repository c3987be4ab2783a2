"""ElasticDL's module names, so that its model zoos and scripts run on Wherry."""
