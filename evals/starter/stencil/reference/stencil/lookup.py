from stencil.errors import TemplateError


def lookup(context, path):
    value = context
    for part in path.split("."):
        if part.startswith("_"):
            raise TemplateError(f"{part} is private")
        try:
            if isinstance(value, dict):
                value = value[part]
            elif isinstance(value, list) and part.isdigit():
                value = value[int(part)]
            else:
                value = getattr(value, part)
        except (LookupError, AttributeError):
            raise TemplateError(f"{path} is missing") from None
    return value
