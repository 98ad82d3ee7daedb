"""TensorFlow Serving's request logs and warm-up files."""

from __future__ import annotations

from tfrkit._errors import DataError
from tfrkit._records.definitions import Message, built_in, decode, drop_unknown_fields
from tfrkit._records.message import KnownMessage


class PredictionLog(KnownMessage):
    name = "prediction_log"
    full_name = "tensorflow.serving.PredictionLog"

    def is_typical(self, message: Message) -> bool:
        if kind := message.WhichOneof("log_type"):
            # An empty log is all that a message with just one empty field would look like.
            return bool(getattr(message, kind).ListFields()) or message.HasField("log_metadata")
        model: str = message.log_metadata.model_spec.name
        return bool(model) and model.isprintable()


def is_classify_log_without_model(payload: bytes) -> bool:
    """Such a log is also a valid SequenceExample, whose one feature list has no key."""
    try:
        log = decode(built_in().message_class(PredictionLog.full_name), payload)
    except DataError:
        return False
    return not (drop_unknown_fields(log) or log.classify_log.request.HasField("model_spec"))
