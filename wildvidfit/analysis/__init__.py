"""What a clip and a garment photo show."""
