"""How true a model is: lips, emotion, neck, in rooms and through rigs."""
