def fair_value(spot, rate):
    if spot < 0:
        raise ValueError(f"a spot of {spot} has no value")
    return spot * (1 + rate)
