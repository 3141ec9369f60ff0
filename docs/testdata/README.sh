arrays 'u=random(9, 10, 11)'
