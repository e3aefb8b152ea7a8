from kafka.conftest import job, kafka  # noqa: F401
