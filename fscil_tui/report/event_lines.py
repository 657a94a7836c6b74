"""Events as lines of plain text, for the log and for piped output."""

from fscil_tui.store.events import Event


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def training_numbers(event: Event) -> str:
    """Return a training event's loss, speed and time left as one line."""
    return (
        f"loss {event['epoch_loss']:.3f}  {event['images_per_second']:,.0f} img/s  "
        f"{duration(event['seconds_left'])} left"
    )


def preview_words(event: Event) -> str:
    """Say what a preview was scored on, if its event names the images."""
    descriptions = {"validation": "validation accuracies", "test": "test accuracies, display only"}
    return descriptions.get(event["images"], "display only")


def line_for(event: Event) -> str | None:
    """Format an event as a line of text, or return None if it is too frequent to print."""
    match event["kind"]:
        case "phase":
            return str(event["text"])
        case "train" if event["step"] % event["steps_per_epoch"] == 0:
            epoch = event["step"] // event["steps_per_epoch"]
            return f"epoch {epoch}/{event['epochs']}  {training_numbers(event)}"
        case "preview":
            accuracies = " ".join(f"{accuracy:.1f}" for accuracy in event["accuracy"])
            return f"preview after epoch {event['epoch']} ({preview_words(event)}): {accuracies}"
        case "session":
            session, accuracy, classes = event["session"], event["accuracy"], event["classes"]
            return f"session {session}: {accuracy:.2f} on {classes} classes"
        case "warning":
            return f"warning: {event['text']}"
        case "end":
            return ": ".join(filter(None, (event["state"], event["message"])))
    return None
